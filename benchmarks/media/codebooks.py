"""Descriptions of the classes, written by a language model from their names."""

CODEBOOKS = {
    "ag_news": {
        "World": "international politics, governments, elections, wars and disasters",
        "Sports": "games, matches, teams, players, coaches and championships",
        "Business": "companies, profits, shares, markets, prices and the economy",
        "Sci/Tech": "science, space, computers, software, phones and the internet",
    },
    "sms": {
        "ham": "a personal message to a friend or relative about plans and daily life",
        "spam": "an advert or scam: win a free prize, call or text a number to claim",
    },
    "trec": {
        "abbreviation": "asks what an acronym stands for, or for a short form",
        "description": "asks what something is or means, or why or how it happens",
        "entity": "asks which animal, product, food, colour, film or other thing",
        "person": "asks who did something, or for the name of a person or a group",
        "location": "asks where something is: a city, country, state or mountain",
        "number": "asks how many, how much, how long, when, or in what year",
    },
    "subj": {
        "objective": "a summary of a film's plot: what happens to the characters",
        "subjective": "a critic's opinion of a film: how good or bad it is",
    },
    "reviews": {
        "negative": "a complaint: the product is poor, broken, annoying or a letdown",
        "positive": "praise: the product is great, works well and is recommended",
    },
}
