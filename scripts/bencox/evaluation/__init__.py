"""The one evaluation path.

    score, apply        a model's predictions for some patients
    prediction_table    all of an analysis's, by dataset, repeat and fold
    patient_sets        whom the models are judged on, and compared on
    bootstrap           each metric in resampled patients
    evaluate            one long table of results, of which the result files are views

Metrics take a matrix of patient weights, one row per bootstrap replicate, and give each row a
value: NaN where it is undefined. The estimate itself is the row of ones.
"""
