"""The stimuli of Bernardy, Lappin and Lau (2018): sentences, and what translation makes of them."""
