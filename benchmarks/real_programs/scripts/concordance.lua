-- Indexes the words of standard input, then compares the commonest by edit distance.
local Entry = {}
Entry.__index = Entry
function Entry:note(line)
  self.count = self.count + 1
  self.last = line
end

local entries, order, line = {}, {}, 0
for text in io.lines() do
  line = line + 1
  for word in text:gmatch("%a+") do
    if not entries[word] then
      entries[word] = setmetatable({word = word, count = 0}, Entry)
      order[#order + 1] = entries[word]
    end
    entries[word]:note(line)
  end
end
table.sort(order, function(a, b) return a.count > b.count or a.count == b.count and a.word < b.word end)

local function distance(a, b)
  local above = {}
  for column = 0, #b do above[column] = column end
  for row = 1, #a do
    local current = {[0] = row}
    for column = 1, #b do
      local change = a:byte(row) == b:byte(column) and 0 or 1
      current[column] = math.min(above[column] + 1, current[column - 1] + 1, above[column - 1] + change)
    end
    above = current
  end
  return above[#b]
end

for rank = 1, 110 do
  local entry, total = order[rank], 0
  for other = 1, 110 do total = total + distance(entry.word, order[other].word) / other end
  print(string.format("%s %d %d %a", entry.word, entry.count, entry.last, total))
end
