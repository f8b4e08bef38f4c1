# What bencox installs from conda-forge to compile its model, by platform.
# On a Mac, CmdStan's own package sets the version of Clang.
linux-64: [cmdstan==2.39.0, gxx_linux-64==14.4.0, tbb-devel==2023.1.0, make==4.4.1]
linux-aarch64: [cmdstan==2.39.0, gxx_linux-aarch64==14.4.0, tbb-devel==2023.1.0, make==4.4.1]
osx-64: [cmdstan==2.39.0, clangxx_osx-64, llvm-openmp, tbb-devel==2023.1.0, make==4.4.1]
osx-arm64: [cmdstan==2.39.0, clangxx_osx-arm64, llvm-openmp, tbb-devel==2023.1.0, make==4.4.1]
