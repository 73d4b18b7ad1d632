# What `make bench` installs from conda-forge to measure banditd against.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - valkey-server=9.1
