"""Learning from logs how a temperature will go on."""
