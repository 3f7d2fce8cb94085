"""Human evaluation: do people weigh an image's parts as the model does, and do its explanations help them?"""
