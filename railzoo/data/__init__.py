"""DataModules, augmentation and public data sets."""
