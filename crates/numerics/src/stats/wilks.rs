//! A p-value for a partition that holds however the partition was chosen.

use libm::lgamma;

/// A partition of rows in `dimension` columns, summarised by Wilks' Λ = |W| / |T|: the determinant
/// of the scatter within the groups over that of the total scatter.
#[derive(Clone, Copy, Debug)]
pub struct WilksLambda<'a> {
    /// ln Λ.
    pub log_lambda: f64,
    /// The number of columns.
    pub dimension: usize,
    /// The degrees of freedom of T: the row count less the number of regressors, intercept included.
    pub degrees_of_freedom: usize,
    /// The row count of each of at least two groups.
    pub group_sizes: &'a [usize],
}

impl WilksLambda<'_> {
    /// An upper bound on the log probability that rows from one Gaussian have any partition this
    /// extreme: the tail of Λ for a fixed partition, with a weighted Bonferroni correction over all
    /// partitions into any number of groups.
    pub fn bound_log_p_value(&self) -> f64 {
        let log_weight = self.compute_log_weight();
        // The tail is never below Λ to the power of half the degrees of freedom.
        if self.degrees_of_freedom as f64 / 2.0 * self.log_lambda >= log_weight {
            return 0.0;
        }
        (self.bound_log_tail() - log_weight).min(0.0)
    }

    /// Chernoff's bound on ln P(Λ ≤ observed) for a fixed partition, where Λ is a product of
    /// independent Beta(aᵢ, b) variables.
    pub fn bound_log_tail(&self) -> f64 {
        let b = (self.group_sizes.len() - 1) as f64 / 2.0;
        let get_shape = |i: usize| (self.degrees_of_freedom as f64 - i as f64) / 2.0 - b;
        let max_exponent = get_shape(self.dimension - 1);
        // ln(λˢ E[Λ⁻ˢ]), which is finite for s below the smallest aᵢ.
        let compute_bound = |s: f64| {
            let log_moments = (0..self.dimension)
                .map(get_shape)
                .map(|a| lgamma(a - s) + lgamma(a + b) - lgamma(a) - lgamma(a + b - s));
            s * self.log_lambda + log_moments.sum::<f64>()
        };
        let margins = std::iter::successors(Some(0.5), |margin| Some(2.0 * margin));
        margins
            .take_while(|&margin| margin < max_exponent)
            .map(|margin| compute_bound(max_exponent - margin))
            .fold(0.0, f64::min)
    }

    /// The log Bonferroni weight of the partition. The weights sum to at most 1: k groups have
    /// 1 / (k (k − 1)), which a uniform Dirichlet–multinomial law distributes over the k! labellings
    /// of each partition.
    fn compute_log_weight(&self) -> f64 {
        let k = self.group_sizes.len() as f64;
        let row_count = self.group_sizes.iter().sum::<usize>() as f64;
        let log_factorials: f64 =
            self.group_sizes.iter().map(|&size| lgamma(size as f64 + 1.0)).sum();
        lgamma(k) + log_factorials - lgamma(row_count + k) + lgamma(k + 1.0) - (k * (k - 1.0)).ln()
    }
}
