# A bencox config. It holds only what differs from the shipped settings.
# Edit the lines below, then run `bencox check` and `bencox run`. Paths are relative to this folder.
# docs/your-own-data.md has recipes for GDC, Xena, GEO and count matrices.

run: [mine]

cohorts:
  mine:
    # population: women with early breast cancer # heads the report, and every export
    table: patients.csv # one row per patient: CSV, TSV, xlsx or Parquet
    id: patient_id

    # Where the genes are. Either a range of the table's columns ...
    genes: { first: GENE_A, last: GENE_Z }
    # ... or, in place of the line above, a matrix of their own, in either orientation:
    # expression: expression.csv
    # transform: log2 # for intensities or TPM; log_cpm for read counts

    outcome:
      # label: death # the event, in words
      # origin: diagnosis # where follow-up starts
      time: months # the column of follow-up times
      unit: months # days, weeks, months or years
      status: status # the column that tells events from censoring
      event: [dead] # check this: in some tables, 1 means alive
      censored: [alive]
      # censor_years: 10 # end everyone's follow-up there
      # entry: months_to_biopsy # if patients came under observation after time zero

    # include: { stage: [I, II], age: { min: 18 } } # who is eligible

    # For the models clinical and ben_auto_clinical:
    # covariates:
    #   age: { type: numeric, unit: years, range: [18, 110] } # a value outside is an error
    #   size: { column: tumour_size, type: numeric, transform: log, unit: mm, label: tumour size }
    #   stage: { type: categorical, reference: I, labels: { I: early } }
    # A `label` is what reports and figures print. The cohort, its outcome and a model take one too.

analyses:
  mine:
    cohort: mine
    models: [null_cox, fair_ridge, ben_auto] # also: clinical, ben_auto_clinical, and the paper's ben
    # evaluation: { horizon_years: 3, ibs_years: 5 } # by default 5 and 10, or less if follow-up is
    # Everyone trains the model that is saved, and cross-validation judges it: one split of a small
    # cohort says little. With thousands of patients, test_fraction: 0.2 also holds out a test set.
    split: { test_fraction: 0 }
    cross_validation: { folds: 5, repeats: 1 } # more repeats are steadier, at five more fits each
