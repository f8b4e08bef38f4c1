# The shipped settings. A file given with --configfile holds only what differs from them.
# config/README.md explains every key.

run: [metabric] # the analyses that the default target builds

cohorts:
  metabric:
    label: METABRIC
    population: women with primary breast cancer
    cbioportal:
      study: brca_metabric
      profile: mrna_median_all_sample_Zscores
      # archive: brca_metabric.tar.gz  # a URL, archive or folder, in place of cBioPortal's URL
    genes: metabric_panel
    outcome:
      label: death from any cause
      origin: diagnosis
      time: OS_MONTHS
      unit: months
      status: OS_STATUS
      event: [DECEASED]
      censored: [LIVING]
      causes:
        column: VITAL_STATUS
        values: { cancer: [Died of Disease], other: [Died of Other Causes] }
        labels: { cancer: death from breast cancer, other: death from other causes }
    covariates: # read only for the models that ask for them
      age: { column: AGE_AT_DIAGNOSIS, type: numeric, transform: spline, unit: years, label: age (years) }
      size: { column: TUMOR_SIZE, type: numeric, transform: log, unit: mm, label: tumour size (mm) }
      nodes:
        { column: LYMPH_NODES_EXAMINED_POSITIVE, type: numeric, transform: log1p, label: positive lymph nodes }
      grade: { column: GRADE, type: categorical, reference: 1, label: histological grade }
      er: { column: ER_STATUS, type: categorical, label: ER status }
      her2: { column: HER2_STATUS, type: categorical, label: HER2 status }
      chemotherapy: { column: CHEMOTHERAPY, type: categorical, reference: "NO" }
      hormone_therapy: { column: HORMONE_THERAPY, type: categorical, reference: "NO" }
      radiotherapy: { column: RADIO_THERAPY, type: categorical, reference: "NO" }
  metabric_transcriptome:
    like: metabric
    label: METABRIC
    cbioportal: { profile: mrna }
    genes: all
  metabric_multiomics:
    like: metabric
    label: METABRIC
    blocks:
      mutations: { kind: mutation, profile: mutations, min_patients: 10 }
  metabric_er_positive:
    like: metabric
    label: METABRIC
    population: women with ER-positive, HER2-negative primary breast cancer
    include: { ER_STATUS: [Positive], HER2_STATUS: [Negative] }
    outcome: { censor_years: 10 }
  gse7390:
    builtin: gse7390
    population: women with lymph-node-negative breast cancer, given no systemic therapy
    outcome:
      label: distant metastasis
      origin: diagnosis
      time: days
      unit: days
      status: status
      event: [distant metastasis]
      censored: [none]
    covariates:
      age: { type: numeric, unit: years, label: age (years) }
      size: { type: numeric, transform: log, unit: cm, label: tumour size (cm) }
      er: { type: categorical, label: ER status }
      grade:
        type: categorical
        reference: well differentiated
        label: differentiation
        labels: { well differentiated: good, intermediate: moderate, poorly differentiated: poor }

models:
  null_cox: { method: cox, genes: false, label: no predictors }
  ben_auto: # the recommended model
    { method: ben, hyperprior: scaled, scaling: robust, label: genes }
  ben_auto_clinical:
    { method: ben, hyperprior: scaled, scaling: robust, covariates: true, label: genes + clinical }
  ben_auto_clinical_mutations: # for a cohort with a block named mutations
    method: ben
    hyperprior: scaled
    scaling: robust
    covariates: true
    blocks: [expression, mutations]
    label: genes + mutations + clinical
  fair_ridge: # the one to compare it with
    { method: ridge, scaling: robust, label: "genes, ridge" }
  # `ridge` and `ben` are the paper's.
  ridge: { method: ridge, tune: c_index, ties: breslow, label: "genes, ridge tuned on C" }
  lasso: { method: lasso, label: "genes, lasso" }
  elastic_net: { method: elastic_net, label: "genes, elastic net" }
  ben: { method: ben, ties: breslow, label: "genes, half-Cauchy prior" }
  signature: { method: signature, of: ben, label: gene signature }
  clinical: { method: cox, genes: false, covariates: true, label: clinical }
  ben_clinical: { method: ben, covariates: true, label: "genes + clinical, half-Cauchy prior" }
  demo_signature: { method: signature, of: ben_auto_clinical, max_genes: 5, label: 5 genes + clinical }
  # These two name METABRIC's causes and its covariate `er`.
  clinical_causes:
    label: clinical, by cause
    method: cox
    genes: false
    covariates: true
    causes: { cancer: { strata: [er] }, other: {} }
  ben_causes:
    label: genes + clinical, by cause
    method: ben
    covariates: true
    causes: { cancer: { strata: [er] }, other: { genes: false } }
  # These three are for metabric_er_positive, in which er and her2 are constant.
  er_npi: { method: score, column: NPI, cause: cancer, label: Nottingham prognostic index }
  er_clinical:
    label: clinical
    method: cox
    genes: false
    covariates: [age, size, nodes, grade, chemotherapy, hormone_therapy, radiotherapy]
    causes: { cancer: {}, other: { covariates: [age] } }
  er_ben_auto_clinical:
    label: genes + clinical
    method: ben
    hyperprior: scaled
    scaling: robust
    covariates: [age, size, nodes, grade, chemotherapy, hormone_therapy, radiotherapy]
    causes: { cancer: {}, other: { genes: false, covariates: [age] } }

# `defaults` holds settings for every analysis. config/README.md lists them, with their values.

analyses:
  metabric: # the paper's
    cohort: metabric
    models: [null_cox, ridge, ben]
    filter: { variance_quantile: 0.1, patients: all }
    sampler: { engine: cmdstan }
  demo:
    cohort: gse7390
    models: [clinical, ben_auto_clinical, demo_signature]
    cross_validation: { folds: 5 }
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
    leading_cause: cancer
    note: >-
      These models were chosen after exploring METABRIC, so their figures on it may be optimistic.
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
    models: [null_cox, ridge, ben]
    filter: { variance_quantile: 0 }
  metabric_transcriptome_auto:
    cohort: metabric_transcriptome
    models: [null_cox, fair_ridge, ben_auto]
    filter: { variance_quantile: 0 }
