# The shipped settings. A file given with --configfile holds only what differs from them.
# config/README.md explains every key.

run: [metabric] # the analyses that the default target builds

cohorts:
  metabric:
    cbioportal:
      study: brca_metabric
      profile: mrna_median_all_sample_Zscores
      # archive: brca_metabric.tar.gz  # a URL, archive or folder, in place of cBioPortal's URL
    genes: metabric_panel
    outcome:
      time: OS_MONTHS
      unit: months
      status: OS_STATUS
      event: [DECEASED]
      censored: [LIVING]
      causes:
        column: VITAL_STATUS
        values: { cancer: [Died of Disease], other: [Died of Other Causes] }
    covariates: # read only for the models that ask for them
      age: { column: AGE_AT_DIAGNOSIS, type: numeric, transform: spline }
      size: { column: TUMOR_SIZE, type: numeric, transform: log }
      nodes: { column: LYMPH_NODES_EXAMINED_POSITIVE, type: numeric, transform: log1p }
      grade: { column: GRADE, type: categorical, reference: 1 }
      er: { column: ER_STATUS, type: categorical }
      her2: { column: HER2_STATUS, type: categorical }
      chemotherapy: { column: CHEMOTHERAPY, type: categorical, reference: "NO" }
      hormone_therapy: { column: HORMONE_THERAPY, type: categorical, reference: "NO" }
      radiotherapy: { column: RADIO_THERAPY, type: categorical, reference: "NO" }
  metabric_transcriptome:
    like: metabric
    cbioportal: { profile: mrna }
    genes: all
  metabric_multiomics:
    like: metabric
    blocks:
      mutations: { kind: mutation, profile: mutations, min_patients: 10 }
  metabric_er_positive:
    like: metabric
    include: { ER_STATUS: [Positive], HER2_STATUS: [Negative] }
    outcome: { censor_years: 10 }
  gse7390:
    builtin: gse7390
    outcome: { time: days, unit: days, status: status, event: [distant metastasis], censored: [none] }
    covariates:
      age: { type: numeric }
      size: { type: numeric, transform: log }
      er: { type: categorical }
      grade: { type: categorical, reference: well differentiated }

models:
  null_cox: { method: cox, genes: false }
  ben_auto: { method: ben, hyperprior: scaled, scaling: robust } # the recommended model
  ben_auto_clinical: { method: ben, hyperprior: scaled, scaling: robust, covariates: true }
  ben_auto_clinical_mutations: # for a cohort with a block named mutations
    { method: ben, hyperprior: scaled, scaling: robust, covariates: true, blocks: [expression, mutations] }
  fair_ridge: { method: ridge, tune: deviance, scaling: robust } # the one to compare it with
  # `ridge` and `ben` are the paper's.
  ridge: { method: ridge }
  lasso: { method: lasso }
  elastic_net: { method: elastic_net }
  ben: { method: ben }
  signature: { method: signature, of: ben }
  clinical: { method: cox, genes: false, covariates: true }
  ben_clinical: { method: ben, covariates: true }
  # These two name METABRIC's causes and its covariate `er`.
  clinical_causes:
    method: cox
    genes: false
    covariates: true
    causes: { cancer: { strata: [er] }, other: {} }
  ben_causes:
    method: ben
    covariates: true
    causes: { cancer: { strata: [er] }, other: { genes: false } }
  # These three are for metabric_er_positive, in which er and her2 are constant.
  er_npi: { method: score, column: NPI, cause: cancer } # the Nottingham prognostic index
  er_clinical:
    method: cox
    genes: false
    covariates: [age, size, nodes, grade, chemotherapy, hormone_therapy, radiotherapy]
    causes: { cancer: {}, other: { covariates: [age] } }
  er_ben_auto_clinical:
    method: ben
    hyperprior: scaled
    scaling: robust
    covariates: [age, size, nodes, grade, chemotherapy, hormone_therapy, radiotherapy]
    causes: { cancer: {}, other: { genes: false, covariates: [age] } }

# `defaults` holds settings for every analysis. config/README.md lists them, with their values.

analyses:
  metabric: { cohort: metabric, sampler: { engine: cmdstan } }
  demo:
    cohort: gse7390
    models: [null_cox, ridge, ben, clinical, ben_clinical, fair_ridge, ben_auto, ben_auto_clinical]
    cross_validation: { folds: 5, models: [clinical, ben_auto_clinical] }
    figures: { risk_groups: 3 }
  metabric_clinical:
    cohort: metabric
    models: [clinical, ben, ben_clinical, clinical_causes, ben_causes, signature]
    cross_validation: { folds: 5, repeats: 2 }
    note: These models were chosen after exploring METABRIC, so their figures on it may be optimistic.
  metabric_er_positive:
    cohort: metabric_er_positive
    models: [er_npi, er_clinical, er_ben_auto_clinical]
    missing_covariates: multiple
    imputations: 5
    split: { test_fraction: 0 }
    cross_validation: { folds: 5 }
    evaluation: { horizon_years: 10, ibs_years: 10 }
    subgroups: [grade, chemotherapy, hormone_therapy]
    treatment: hormone_therapy
    note: >-
      The cause cancer is death from breast cancer; other deaths compete with it. These models were
      chosen after exploring METABRIC, so their figures on it may be optimistic.
  metabric_batches:
    cohort: metabric
    models: [clinical, ben_clinical]
    cross_validation: { group: COHORT }
  metabric_multiomics:
    cohort: metabric_multiomics
    models: [clinical, ben_auto_clinical, ben_auto_clinical_mutations]
    cross_validation: { folds: 5 }
  metabric_transcriptome:
    cohort: metabric_transcriptome
    filter: { variance_quantile: 0 }
  metabric_transcriptome_auto:
    cohort: metabric_transcriptome
    models: [null_cox, fair_ridge, ben_auto]
    filter: { variance_quantile: 0 }
