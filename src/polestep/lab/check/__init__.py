"""Judge someone's equations of motion, and name the term that is wrong."""
