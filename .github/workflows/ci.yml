name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.15
    steps:
      - uses: actions/checkout@v5
      - run: bash .ci/run
