"""The register: enrol a woman, edit her details, and enter a result by hand."""
