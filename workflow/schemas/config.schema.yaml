$schema: https://json-schema.org/draft/2020-12/schema
description: The configuration, once merged with the shipped settings. See config/README.md.

$defs:
  name: &name { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$" }
  names: &names { type: array, items: *name, uniqueItems: true }
  text: &text { type: string, minLength: 1 }
  label: &label { type: [string, number, boolean] }
  labels: &labels { type: array, items: *label }
  count: &count { type: integer, minimum: 1 }
  seed: &seed { type: integer, minimum: 0 }
  positive: &positive { type: number, exclusiveMinimum: 0, maximum: 1.0e+12 }
  years: &years { type: number, exclusiveMinimum: 0, maximum: 150 }
  closed: &closed { type: object, additionalProperties: false }
  named: &named { type: object, propertyNames: *name }
  predictors: &predictors
    genes: { type: boolean }
    covariates: { type: [boolean, array], items: *name, uniqueItems: true }
    strata: *names
  settings: &settings
    models: { <<: *names, minItems: 1 }
    seed: *seed
    note: *text
    refit_all: { type: boolean }
    filter:
      <<: *closed
      properties:
        variance_quantile: { type: number, minimum: 0, exclusiveMaximum: 1 }
        top: *count
        patients: { enum: [all, train] }
        missing: { enum: [drop, impute] }
    split:
      <<: *closed
      properties:
        test_fraction: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }
        file: *text
        seed: *seed
    sampler:
      <<: *closed
      properties:
        chains: { <<: *count, maximum: 64 }
        warmup: { type: integer, minimum: 20 }
        draws: { type: integer, minimum: 10 }
        thin: *count
        adapt_delta: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }
        max_treedepth: { <<: *count, maximum: 20 }
        keep: { type: integer, minimum: 40 }
        threads: { <<: *count, maximum: 4 }
        require_convergence: { type: boolean }
        seed: *seed
    evaluation:
      <<: *closed
      properties: { horizon_years: *years, ibs_years: *years }
    bootstrap:
      <<: *closed
      properties:
        replicates: { type: integer, minimum: 2, maximum: 1000000 }
        shards: { <<: *count, maximum: 1000 }
        seed: *seed
    cross_validation:
      <<: *closed
      properties:
        folds: { type: integer, minimum: 0, maximum: 50 }
        repeats: { <<: *count, maximum: 100 }
        group: *text
    external:
      type: array
      items:
        type: [string, object]
        additionalProperties: false
        required: [cohort]
        properties:
          cohort: *name
          standardise: { enum: [cohort, model] }
          horizon_years: *years
          ibs_years: *years
    figures:
      <<: *closed
      properties:
        model: *name
        dpi: { type: integer, minimum: 50, maximum: 1200 }
        forest_terms: { <<: *count, maximum: 100 }
        risk_groups: { type: integer, minimum: 2, maximum: 6 }

<<: *closed
properties:
  run: { <<: *names, minItems: 1 }

  cohorts:
    <<: *named
    additionalProperties:
      <<: *closed
      required: [outcome]
      properties:
        cbioportal:
          <<: *closed
          required: [profile]
          properties:
            study: *name
            profile: *text
            archive: *text
            sha256: { type: string, pattern: "^[0-9a-fA-F]{64}$" }
        builtin: { enum: [gse7390] }
        table: *text
        expression: *text
        id: { <<: *text, default: patient_id }
        orientation: { enum: [genes_in_rows, patients_in_rows] }
        decimal: { enum: [".", ","] }
        transform: { enum: [none, log2], default: none }
        genes:
          type: [string, object]
          default: all
          additionalProperties: false
          required: [first, last]
          properties: { first: *text, last: *text }
        outcome:
          <<: *closed
          required: [time, unit, status, event, censored]
          properties:
            time: *text
            unit: { enum: [days, weeks, months, years] }
            status: *text
            event: { <<: *labels, minItems: 1 }
            censored: *labels
            causes:
              <<: *closed
              required: [column, values]
              properties:
                column: *text
                values: { <<: *named, minProperties: 2, additionalProperties: *labels }
                unknown: { <<: *name, default: censor }
        covariates:
          <<: *named
          default: {}
          additionalProperties:
            <<: *closed
            required: [type]
            properties:
              column: *text
              type: { enum: [numeric, categorical] }
              transform: { enum: [none, log, log1p, spline], default: none }
              knots: { type: integer, minimum: 3, maximum: 5, default: 3 }
              reference: *label
              missing: *labels

  models:
    <<: *named
    additionalProperties:
      <<: *closed
      required: [method]
      properties:
        <<: *predictors
        method: { enum: [cox, ridge, lasso, elastic_net, ben, signature] }
        causes:
          <<: *named
          additionalProperties: { <<: *closed, properties: *predictors }
        prior: { enum: [mixture, exact] }
        lambda1: *positive
        lambda2: *positive
        hyperprior_scale: *positive
        penalty: *positive
        l1_ratio: { type: number, exclusiveMinimum: 0, maximum: 1 }
        of: *name
        max_genes: { <<: *count, maximum: 200 }
        fidelity: { type: number, exclusiveMinimum: 0, maximum: 1 }

  defaults: { <<: *closed, properties: *settings }

  analyses:
    <<: *named
    additionalProperties:
      <<: *closed
      required: [cohort]
      properties: { <<: *settings, cohort: *name }

  download:
    <<: *closed
    properties: { timeout_seconds: *count, attempts: *count }

  paper_audit:
    <<: *closed
    properties:
      inverted: { <<: *names, minItems: 1 }
      death: { <<: *names, minItems: 1 }
      priors: *name

  simulation_study:
    <<: *closed
    properties:
      seed: *seed
      shards: *count
      cohorts:
        <<: *closed
        properties:
          { calibration: *count, coverage: *count, contraction: *count, comparison: *count, grouping: *count }
