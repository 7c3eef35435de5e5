-- Work for Lua: a simulation of events, with a binary heap, small tables and strings.
local heap, visits, state = {}, {}, 1

local function random(limit)
  state = state * 48271 % 2147483647
  return state % limit
end

local function push(event)
  local at = #heap + 1
  while at > 1 and heap[at // 2].time > event.time do
    heap[at], at = heap[at // 2], at // 2
  end
  heap[at] = event
end

local function pop()
  local first, last, at = heap[1], table.remove(heap), 1
  while 2 * at <= #heap do
    local child = 2 * at
    if child < #heap and heap[child + 1].time < heap[child].time then child = child + 1 end
    if heap[child].time >= last.time then break end
    heap[at], at = heap[child], child
  end
  heap[at] = last
  return first
end

for _ = 1, 2000 do push({time = random(1000), place = "start"}) end
for _ = 1, 50000 do
  local event = pop()
  visits[event.place] = (visits[event.place] or 0) + 1
  push({time = event.time + random(1000), place = string.format("place-%d", random(5000))})
end
print(pop().time, visits["place-7"])
