use std::assert_matches;

use sigtest_core::Error;

use super::*;

const DENSE: [[f64; 3]; 3] = [[0.0, 2.0, 5.0], [0.0; 3], [1.5, 0.0, 3.0]];

fn create_matrix() -> CountMatrix {
    CountMatrix::from_csr(3, vec![0, 2, 2, 4], vec![1, 2, 0, 2], vec![2.0, 5.0, 1.5, 3.0]).unwrap()
}

#[test]
fn every_layout_gives_the_same_matrix() -> Result<()> {
    let expected = create_matrix();
    assert_eq!(expected.to_data()?, Data::from_rows(DENSE)?);
    assert_eq!(CountMatrix::from_data(&Data::from_rows(DENSE)?)?, expected);
    let (indices, counts) = (vec![2, 0, 2, 0], vec![1.5, 2.0, 3.0, 5.0]);
    assert_eq!(CountMatrix::from_csc(3, vec![0, 1, 2, 4], indices, counts)?, expected);
    // Unsorted, with a duplicate and an explicit zero.
    let triplets = [(2, 2, 3.0), (0, 2, 4.0), (1, 1, 0.0), (0, 1, 2.0), (0, 2, 1.0), (2, 0, 1.5)];
    assert_eq!(CountMatrix::from_triplets(3, 3, triplets)?, expected);
    Ok(())
}

#[test]
fn filtered_genes_keep_their_names_and_counts() -> Result<()> {
    let counts = create_matrix().with_gene_names(["a", "b", "c"])?.with_cell_names([7, 8, 9])?;
    let expected = counts.to_data()?.select_columns(["a", "c"])?;
    assert_eq!(counts.filter_genes(&[true, false, true])?.to_data()?, expected);
    assert_matches!(counts.filter_genes(&[false; 3]), Err(Error::Empty { .. }));
    Ok(())
}

#[test]
fn invalid_entries_are_errors() {
    for count in [-1.0, f32::NAN, f32::INFINITY] {
        let result = CountMatrix::from_triplets(2, 3, [(1, 2, 4.0), (1, 2, count)]);
        assert_matches!(result, Err(Error::BadCount { cell: 1, gene: 2, .. }));
    }
    assert_matches!(CountMatrix::from_triplets(2, 3, [(2, 0, 1.0)]), Err(Error::Setting { .. }));
    assert_matches!(
        CountMatrix::from_csr(3, vec![0, 1], vec![3], vec![1.0]),
        Err(Error::Setting { .. })
    );
    assert_matches!(CountMatrix::from_triplets(usize::MAX, 3, []), Err(Error::TooLarge { .. }));
    for offsets in [vec![], vec![1, 1], vec![0, 2, 1], vec![0, 0]] {
        let result = CountMatrix::from_csr(3, offsets, vec![0], vec![1.0]);
        assert_matches!(result, Err(Error::Unsupported { .. }));
    }
}
