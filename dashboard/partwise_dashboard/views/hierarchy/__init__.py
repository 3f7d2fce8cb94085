"""The Hierarchy page, and the tree that Explain shows too."""
