//! The nodes of a decision tree, and its traversal.

mod builder;

pub(crate) use builder::{TrainingSet, TreeBuilder};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Node {
    /// The weighted fraction of the leaf's training rows that are in the positive class.
    Leaf(f32),
    /// Rows with a bin index <= `bin` go to node `left`, and the others to node `left + 1`.
    Split { column: u32, bin: u8, left: u32 },
}

/// Moves the rows with a bin index <= `bin` to the front, and returns their count. Each row is
/// written to both sides and only one cursor advances, so there is no branch to mispredict.
#[inline]
fn partition_rows(rows: &mut [u32], scratch: &mut [u32], bin_indices: &[u8], bin: u8) -> usize {
    let scratch = &mut scratch[..rows.len()];
    let mut left_count = 0;
    for index in 0..rows.len() {
        let row = rows[index];
        rows[left_count] = row;
        scratch[index - left_count] = row;
        left_count += usize::from(bin_indices[row as usize] <= bin);
    }
    let right_rows = &mut rows[left_count..];
    right_rows.copy_from_slice(&scratch[..right_rows.len()]);
    left_count
}

/// Routes binned rows from the root of `tree` to its leaves.
pub(crate) struct TreeTraversal<'a> {
    pub tree: &'a [Node],
    /// Column-major, with `row_count` entries in each column.
    pub bin_indices: &'a [u8],
    pub row_count: usize,
}

impl TreeTraversal<'_> {
    /// Calls `visit(probability, leaf_rows)` for each leaf that some of `rows` reach. Partitioning
    /// the row list at each node is several times faster than traversing once for each row.
    pub fn visit_leaves(
        &self,
        rows: &mut [u32],
        scratch: &mut [u32],
        mut visit: impl FnMut(f32, &[u32]),
    ) {
        let mut stack = vec![(0, rows)];
        while let Some((node_index, rows)) = stack.pop() {
            match self.tree[node_index] {
                _ if rows.is_empty() => {}
                Node::Leaf(probability) => visit(probability, rows),
                Node::Split { column, bin, left } => {
                    let bin_indices =
                        &self.bin_indices[column as usize * self.row_count..][..self.row_count];
                    let left_count = partition_rows(rows, scratch, bin_indices, bin);
                    let (left_rows, right_rows) = rows.split_at_mut(left_count);
                    stack.extend([(left as usize + 1, right_rows), (left as usize, left_rows)]);
                }
            }
        }
    }
}
