"""The public functions: a study to stimuli, stimuli to raters, results to a report."""
