"""What all visitors share: the settings, the rule for who may see what, the models and the processor."""
