"""Tables, figures, text reports and the summary. They read records alone, and need no device."""
