// A language model wrote these. The people and events are invented.
export const EXAMPLES = {
  "a news item": {
    query: "Who pays for the repairs?",
    words: 25,
    text: `The harbour bridge in Port Averly will reopen on 14 October, three years after inspectors found cracks in two of its piers. The town council confirmed the date at a crowded meeting on Tuesday.

Since the closure, drivers have faced a detour of eleven miles, and shops on the south quay say that their trade has fallen by a third. "We have waited far too long," said Maria Okafor, who runs a bakery beside the bridge.

The repairs cost £3.2 million. The regional transport fund will pay two thirds of the bill, and the council will borrow the rest. Councillors ruled out a toll.

Lorries will be barred until a final inspection in the spring. A new cycle lane on the east side opens with the bridge, and the number 12 bus returns to its old route a week later.`,
  },
  "a meeting": {
    speaker: "Priya",
    text: `[10:00] Marta: Morning, all. The launch is on the 20th, and we still have three things open.
[10:01] Jon: The payment page fails on older phones. I found the cause and will have a fix by Wednesday.
[10:02] Marta: Good. Can someone write the announcement for our customers?
[10:02] Priya: Yes, I will draft the announcement today and send it to the legal team tomorrow.
[10:04] Jon: We also need more people on support during the first weekend.
[10:05] Priya: I can cover Saturday, but I am away on Sunday.
[10:06] Marta: Then I will take Sunday. Let's meet again on Thursday.`,
  },
};
