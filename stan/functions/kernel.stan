/**
 * The Cox log partial likelihood plus the log prior density of gene_raw, less constants.
 * Defined in kernel/bindings.hpp, with an analytic gradient.
 *
 * With geometry = (spread, scale, shape), each score x = spread * gene_raw is standard normal
 * a priori, and its coefficient is scale * quantile(x, shape).
 */
real cox_with_gene_prior(vector gene_raw, vector geometry, vector gamma, data array[] int design_path,
                         data array[] int tiling, data array[,] int risk_sets,
                         data matrix quantile_spline, data vector quantile_grid);

/** How often this process has called cox_with_gene_prior, warm-up included. */
real gradients_so_far();
