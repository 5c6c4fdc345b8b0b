"""The activities: thin doors from the workflows to live trials and to the evidence."""
