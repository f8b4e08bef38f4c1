# Applies to every run, on top of any --profile.
rerun-incomplete: true # carry on after a crash
scheduler: greedy # the default scheduler takes longer to plan than many jobs take to run
