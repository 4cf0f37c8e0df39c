"""Each format's own runtime. These modules run in a child process, and use none of our readers or emitters."""
