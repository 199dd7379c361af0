//! Hartigan's dip: the distance from a sample's distribution to the nearest unimodal one.

/// The dip of values sorted in ascending order (Hartigan and Hartigan 1985).
///
/// Left of the modal interval a unimodal distribution function is convex, and right of it concave.
/// The interval shrinks until the gap between the two hulls over it is at most the maximum
/// deviation outside it.
pub fn compute_dip(sorted: &[f64]) -> f64 {
    let value_count = sorted.len();
    let minorant_links = compute_hull_links(sorted, 0..value_count);
    let majorant_links = compute_hull_links(sorted, (0..value_count).rev());
    let mut low = 0;
    let mut high = value_count.saturating_sub(1);
    // In units of ranks: 2 × `value_count` × the dip.
    let mut max_deviation: f64 = 1.0;
    while low < high && sorted[low] < sorted[high] {
        let mut convex = follow_links(&minorant_links, high, |index| index > low);
        convex.reverse();
        let concave = follow_links(&majorant_links, low, |index| index < high);
        let interpolate_hull = |hull: &[usize], index: usize| {
            let end = hull.partition_point(|&vertex| vertex < index).max(1);
            interpolate_chord(sorted, hull[end - 1], hull[end], index)
        };
        let get_interior_vertices = |hull: &'_ [usize]| hull[1..hull.len() - 1].to_vec();
        let convex_gaps = get_interior_vertices(&convex)
            .into_iter()
            .map(|index| (interpolate_hull(&concave, index) - index as f64, index));
        let concave_gaps = get_interior_vertices(&concave)
            .into_iter()
            .map(|index| (index as f64 - interpolate_hull(&convex, index), index));
        let Some((gap, index)) = convex_gaps.chain(concave_gaps).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        if gap + 1.0 <= max_deviation {
            break;
        }
        let left = &convex[..convex.partition_point(|&vertex| vertex <= index)];
        let right = &concave[concave.partition_point(|&vertex| vertex < index)..];
        for &[start, end] in left.array_windows().chain(right.array_windows()) {
            for index in start..end {
                max_deviation = max_deviation
                    .max((index as f64 - interpolate_chord(sorted, start, end, index)).abs() + 1.0);
            }
        }
        (low, high) = (left[left.len() - 1], right[0]);
    }
    max_deviation / (2 * value_count.max(1)) as f64
}

/// Evaluates at `sorted[index]` the line through (`sorted[from]`, `from`) and (`sorted[to]`, `to`).
fn interpolate_chord(sorted: &[f64], from: usize, to: usize, index: usize) -> f64 {
    let run = sorted[to] - sorted[from];
    if run > 0.0 {
        from as f64 + (sorted[index] - sorted[from]) / run * (to - from) as f64
    } else {
        index as f64
    }
}

/// For each index, the preceding vertex on the hull of the points visited so far: the greatest convex
/// minorant if `indices` ascend, the least concave majorant if they descend.
fn compute_hull_links(sorted: &[f64], indices: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut links = vec![0; sorted.len()];
    let mut previous = None;
    for index in indices {
        let mut vertex = previous.unwrap_or(index);
        while vertex != index && links[vertex] != vertex {
            let predecessor = links[vertex];
            let (rise, earlier_rise) =
                (index as f64 - vertex as f64, vertex as f64 - predecessor as f64);
            if (sorted[index] - sorted[vertex]) * earlier_rise
                < (sorted[vertex] - sorted[predecessor]) * rise
            {
                break;
            }
            vertex = predecessor;
        }
        links[index] = vertex;
        previous = Some(index);
    }
    links
}

fn follow_links(
    links: &[usize],
    from: usize,
    should_continue: impl Fn(usize) -> bool,
) -> Vec<usize> {
    std::iter::successors(Some(from), |&index| should_continue(index).then(|| links[index]))
        .collect()
}
