"""The Beam jobs: thin transforms over `labelers`, and the runners that they run on."""
