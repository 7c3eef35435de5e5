// Runs a script that counts and sorts words, and builds trees.
#include "program.h"

#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <stdlib.h>

static const char script[] =
    "local function tree(depth)\n"
    "  if depth == 0 then return {} end\n"
    "  return {tree(depth - 1), tree(depth - 1)}\n"
    "end\n"
    "local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end\n"
    "function round(text)\n"
    "  local counts, words, sum = {}, {}, 0\n"
    "  for word in text:gmatch('%a+') do\n"
    "    if not counts[word] then words[#words + 1] = word end\n"
    "    counts[word] = (counts[word] or 0) + 1\n"
    "  end\n"
    "  table.sort(words, function(a, b) return a < b end)\n"
    "  for i, word in ipairs(words) do sum = sum + #string.format('%s=%d', word, i) end\n"
    "  for i = 1, 1000 do sum = sum + (i % 3 == 0 and i // 3 or i & 5) end\n"
    "  return sum + size(tree(7))\n"
    "end\n";

static lua_State *lua;

void driver_start(void) {
    lua = luaL_newstate();
    luaL_openlibs(lua);
    require(!luaL_dostring(lua, script), "loading");
}

unsigned long driver_round(unsigned round) {
    (void)round;
    char *text = new_text(1000);
    lua_getglobal(lua, "round");
    lua_pushstring(lua, text);
    free(text);
    require(!lua_pcall(lua, 1, 1, 0), "calling");
    unsigned long sum = (unsigned long)lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    return sum;
}
