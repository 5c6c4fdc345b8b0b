"""The activities, through which workflows reach live trials and the evidence."""
