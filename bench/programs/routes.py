"""Work for Python: finds the shortest routes in a random graph, and passes them through JSON."""

import heapq
import json
import random

TOWNS = 12000
chance = random.Random(1)
roads = {
    f"town-{town}": [(f"town-{chance.randrange(TOWNS)}", chance.random()) for _ in range(4)]
    for town in range(TOWNS)
}
distances: dict[str, float] = {}
queue = [(0.0, "town-0")]
while queue:
    distance, town = heapq.heappop(queue)
    if town not in distances:
        distances[town] = distance
        for neighbour, length in roads[town]:
            heapq.heappush(queue, (distance + length, neighbour))
print(sorted(json.loads(json.dumps(distances)).items())[:3])
