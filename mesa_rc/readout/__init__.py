"""The one trained part: a linear map from features to outputs."""
