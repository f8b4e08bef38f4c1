# The tables beside this file came from running it at commit 2626d8c. The patients are simulated.
# Of a long table, only some rows are kept: see tests/workflow/test_stored_tables.py.
run: [mine]
cohorts:
  mine:
    table: patients.csv
    genes: { first: <script>, last: LAST }
    outcome:
      time: months
      unit: months
      status: status
      event: [dead]
      censored: [alive]
      causes: { column: cause, values: { cancer: [cancer], other: [other] } }
    covariates:
      age: { type: numeric, transform: spline }
      size: { type: numeric, transform: log }
      er: { type: categorical }
  other: { like: mine, table: other.csv }
models:
  by_cause:
    { method: cox, genes: false, covariates: true, causes: { cancer: { strata: [er] }, other: {} } }
  penalised: { method: ridge, scaling: robust, covariates: true }
  short: { method: signature, of: penalised, max_genes: 3 }
analyses:
  mine:
    cohort: mine
    models: [by_cause, lasso, penalised, short]
    external: [other]
    split: { test_fraction: 0.3 }
    cross_validation: { folds: 3, group: site }
    treatment: er
    subgroups: [er]
    evaluation: { horizon_years: 5, ibs_years: 8 }
    bootstrap: { replicates: 100 }
    figures: { dpi: 50 }
