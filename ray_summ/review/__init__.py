"""The two human studies of Naraki, Sakai and Hayashi."""

KEY_FORMAT_VERSION = 1
PREFERENCE, WHO_DID_WHAT = "preference", "who-did-what"
ITEM, BETTER, MISTAKEN = "item", "better (A or B)", "mistaken about who did what (yes or no)"
REASONS = ("more natural", "fewer factual errors", "covers more of what matters", "other reason")
