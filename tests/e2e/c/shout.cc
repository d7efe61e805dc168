// A bolt in C++, with an object as its task's data.
#include <bora.h>

#include <new>
#include <string>

namespace
{

void open(bora_task *task)
{
    new (bora_data(task)) std::string(bora_argument(task, 0));
}

void close(bora_task *task)
{
    static_cast<std::string *>(bora_data(task))->~basic_string();
}

void execute(bora_task *task, bora_tuple *input)
{
    const std::string line = bora_get_text(input, "line") + *static_cast<std::string *>(bora_data(task));
    bora_put_text(task, line.c_str());
    bora_emit(task);
}

const bora_component shout = [] {
    bora_component component{};
    component.name = "shout";
    component.data_size = sizeof(std::string);
    component.open = open;
    component.close = close;
    component.execute = execute;
    return component;
}();

} // namespace

BORA_COMPONENTS(&shout)
