/**
 * The Cox log partial likelihood plus the log prior density of gene_raw, less constants.
 * Defined in kernel/bindings.hpp, with an analytic gradient.
 *
 * `geometry` holds (spread, scale, shape) for each block. Each score x = spread * gene_raw is
 * standard normal a priori, and its coefficient is scale * quantile(x, shape). With `rounded`,
 * X is the design's 16-bit copy.
 */
real cox_with_gene_prior(vector gene_raw, vector geometry, vector gamma, data array[] int design_path,
                         data int rounded, data array[] int layout, data array[,] int risk_sets,
                         data array[,] int block_layout, data matrix quantile_spline,
                         data vector quantile_grid);

/** The coefficients that cox_with_gene_prior uses. */
vector gene_coefficients(vector gene_raw, vector geometry, data array[,] int block_layout,
                         data matrix quantile_spline, data vector quantile_grid);

/** V * scores, where the orthonormal rows of V are the leading directions in the design's file. */
vector along_directions(vector scores, data array[] int design_path, data array[] int layout,
                        data array[,] int risk_sets);

/** V' * weights. */
vector sum_of_directions(vector weights, data int genes, data array[] int design_path,
                         data array[] int layout, data array[,] int risk_sets);
