# The jobs' environment under --sdm conda. A test keeps its pins equal to the other files' here.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - cmdstan=2.39.0
  - gxx_linux-64=14.4.0
  - tbb-devel=2023.1.0
  - make=4.4.1
  - pip:
      - arviz==0.23.4
      - cmdstanpy==2.0.0
      - h5netcdf==1.9.0
      - h5py==3.16.0
      - jinja2==3.1.6
      - lxml==6.2.1
      - matplotlib==3.11.2
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - python-docx==1.2.0
      - pyyaml==6.0.5
      - scikit-learn==1.9.1
      - scikit-survival==0.28.0
      - scipy==1.17.1
      - tqdm==4.70.2
