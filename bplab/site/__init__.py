"""The course as a static site that needs no server and no network. See docs/self-study.md."""
