"""From a result to the files that the user keeps."""
