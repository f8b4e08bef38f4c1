# Shipped settings of the target paper_audit, merged like config.yaml.

cohorts:
  metabric_inverted:
    like: metabric
    label: METABRIC, with the outcome inverted
    outcome: { event: [LIVING], censored: [DECEASED], events_at_zero: drop }

models:
  ben_fixed: { method: ben, ties: breslow, lambda1: 3.08, lambda2: 0.84, label: "genes, fixed penalties" } # the paper's penalties
  ben_exact: { method: ben, ties: breslow, prior: exact, label: "genes, exact prior" }
  ben_scale_1: { method: ben, ties: breslow, hyperprior_scale: 1, label: "genes, hyperprior scale 1" }
  ben_scale_25: { method: ben, ties: breslow, hyperprior_scale: 25, label: "genes, hyperprior scale 25" }
  ben_scale_500: { method: ben, ties: breslow, hyperprior_scale: 500, label: "genes, hyperprior scale 500" }

analyses:
  audit_inverted_1: &inverted
    cohort: metabric_inverted
    models: [null_cox, ridge, ben, ben_fixed]
    filter: &papers_filter { variance_quantile: 0.1, patients: all }
    note: >-
      This analysis models being alive, not death: it inverts the outcome on purpose, to account
      for published figures. Do not use it for prognosis.
    seed: 1
  audit_inverted_2: { <<: *inverted, seed: 2 }
  audit_inverted_3: { <<: *inverted, seed: 3 }
  audit_inverted_4: { <<: *inverted, seed: 4 }
  audit_inverted_5: { <<: *inverted, seed: 5 }
  audit_death_1: &death
    { cohort: metabric, models: [null_cox, ridge, ben], filter: *papers_filter, seed: 1 }
  audit_death_2: { <<: *death, seed: 2 }
  audit_death_3: { <<: *death, seed: 3 }
  audit_death_4: { <<: *death, seed: 4 }
  audit_death_5: { <<: *death, seed: 5 }
  metabric_priors:
    cohort: metabric
    models: [ben, ben_exact, ben_scale_1, ben_scale_25, ben_scale_500]
    filter: *papers_filter
    sampler: { draws: 3000 } # a scale of 1 deepens the valley between the regimes

paper_audit:
  inverted: [audit_inverted_1, audit_inverted_2, audit_inverted_3, audit_inverted_4, audit_inverted_5]
  death: [audit_death_1, audit_death_2, audit_death_3, audit_death_4, audit_death_5]
  priors: metabric_priors
