"""The search engine: space, measurement, search and confirmation. It knows nothing of compilers."""
