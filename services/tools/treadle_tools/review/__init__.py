"""`peer_review`: a second model judges a claim against evidence that the claimant did not write."""
