usage:
  mandatory-flags:
    desc: Install the package first, since the Snakefile imports it. See docs/running.md.
    flags:
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
