"""The default model. `model.py` lists its steps, and the other files hold one each."""
