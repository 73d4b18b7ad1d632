# What `make` installs from conda-forge to build and test banditd.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=14
  - cmake>=3.25
  - ninja
  - pkg-config
  - ccache
  - libgrpc=1.83.1
  - libprotobuf=7.35.1
  - libabseil=20260526
  - spdlog=1.17
  - cli11=2.7
  - yaml-cpp=0.8
  - libsodium=1.0
  - openssl=3
  - zlib
  - libboost-headers=1.91
  - libsqlite=3
  - cpp-httplib=0.43
  - prometheus-cpp=1.3
  - libpq=18
  - gtest=1.17
  - rapidcheck=2023.4.13
  - postgresql=18
  - grpcurl=1.9
  - curl
