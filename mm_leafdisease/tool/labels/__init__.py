"""Reading labels of any format. `read.py` is the way in, and `truth.py` what comes out."""
