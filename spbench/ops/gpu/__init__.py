"""The Python functions for arrays that are on a GPU. Their results stay there."""
