#include "rpc/protocol.h"

#include "base/error.h"

#include <thrift/c_glib/protocol/thrift_binary_protocol.h>

#define MAX_DEPTH 64
#define MAX_FIELDS 64
#define MAX_ENTRIES 100000 /* generated code puts a map's keys on the stack to write it */
#define VERSION_1 0x8001

/* ---- The transport: the library's writers append through it. ---- */

typedef struct {
    ThriftTransport parent;
    GByteArray *output;
} Sink;
typedef ThriftTransportClass SinkClass;

GType sink_get_type(void);
G_DEFINE_TYPE(Sink, sink, THRIFT_TYPE_TRANSPORT)

static gboolean sink_write(ThriftTransport *transport, const gpointer bytes, const guint32 size,
                           G_GNUC_UNUSED GError **error)
{
    g_byte_array_append(((Sink *)transport)->output, bytes, size);
    return true;
}

static gboolean sink_succeed(G_GNUC_UNUSED ThriftTransport *transport, G_GNUC_UNUSED GError **error)
{
    return true;
}

static void sink_class_init(SinkClass *class)
{
    class->write = sink_write;
    class->read_end = class->write_end = class->flush = sink_succeed;
}

static void sink_init(G_GNUC_UNUSED Sink *sink)
{
}

/* ---- The readers. Generated code only asks whether their result is negative, so success is 0. ---- */

/* An open struct or container. */
typedef struct {
    /* The declared types of the values to come, which take turns: they differ only in a map. */
    ThriftType next, after_next;
    unsigned n_fields;
    int16_t fields[MAX_FIELDS];
} Level;

typedef struct {
    ThriftBinaryProtocol parent;
    const uint8_t *cursor;
    size_t remaining;
    bool repairs_text;
    unsigned depth;
    Level levels[MAX_DEPTH + 1]; /* the first stands for the whole input, which is a struct */
} Protocol;
typedef ThriftBinaryProtocolClass ProtocolClass;

GType protocol_get_type(void);
G_DEFINE_TYPE(Protocol, protocol, THRIFT_TYPE_BINARY_PROTOCOL)

static gint32 outcome(bool ok)
{
    return ok ? 0 : -1;
}

/* A big-endian integer of `width` bytes. */
static bool take(Protocol *self, size_t width, uint64_t *value, GError **error)
{
    *value = 0;
    if (self->remaining < width)
        return error_set(error, ERROR_INVALID, "it ends too soon");
    for (size_t i = 0; i < width; i++)
        *value = *value << 8 | *self->cursor++;
    self->remaining -= width;
    return true;
}

static bool take_type(Protocol *self, ThriftType *type, GError **error)
{
    uint64_t code;
    bool ok = take(self, 1, &code, error);
    *type = (ThriftType)code;
    return ok;
}

/* A number of bytes or entries, each of which needs at least a byte of the input. */
static bool take_size(Protocol *self, guint32 *size, GError **error)
{
    uint64_t claimed;
    *size = 0;
    if (!take(self, 4, &claimed, error))
        return false;
    if (claimed > self->remaining)
        return error_set(error, ERROR_INVALID, "a length reaches beyond its end");
    *size = (guint32)claimed;
    return true;
}

static bool take_text(Protocol *self, char **text, GError **error)
{
    guint32 size;
    if (!take_size(self, &size, error))
        return false;
    if (!self->repairs_text && !g_utf8_validate_len((const char *)self->cursor, size, NULL))
        return error_set(error, ERROR_INVALID, "a string holds a NUL or is not UTF-8");
    *text = g_utf8_make_valid((const char *)self->cursor, size);
    self->cursor += size;
    self->remaining -= size;
    return true;
}

/* Checks that the value about to be read as `type` was sent as one. */
static bool expect(Protocol *self, ThriftType type, GError **error)
{
    Level *level = &self->levels[self->depth];
    if (level->next != type)
        return error_set(error, ERROR_INVALID, "a value has Thrift type %d where %d belongs", level->next,
                         type);
    level->next = level->after_next;
    level->after_next = type;
    return true;
}

static bool descend(Protocol *self, ThriftType first, ThriftType second, guint32 n_entries, GError **error)
{
    if (self->depth == MAX_DEPTH)
        return error_set(error, ERROR_INVALID, "values nest more than %d deep", MAX_DEPTH);
    if (n_entries > MAX_ENTRIES)
        return error_set(error, ERROR_INVALID, "a container has more than %d entries", MAX_ENTRIES);
    self->levels[++self->depth] = (Level){.next = first, .after_next = second};
    return true;
}

static gint32 ascend(ThriftProtocol *protocol, G_GNUC_UNUSED GError **error)
{
    Protocol *self = (Protocol *)protocol;
    g_assert(self->depth > 0);
    self->depth--;
    return 0;
}

/* Old clients put the name first and send no version. Storm accepts them too. */
static gint32 read_message_begin(ThriftProtocol *protocol, char **name, ThriftMessageType *type,
                                 gint32 *sequence, GError **error)
{
    Protocol *self = (Protocol *)protocol;
    uint64_t kind = 0, number = 0;
    bool ok;
    if (self->remaining >= 2 && (self->cursor[0] << 8 | self->cursor[1]) == VERSION_1)
        ok = take(self, 4, &kind, error) && take_text(self, name, error);
    else
        ok = take_text(self, name, error) && take(self, 1, &kind, error);
    ok = ok && take(self, 4, &number, error);
    *type = (ThriftMessageType)(kind & 0xff);
    *sequence = (gint32)number;
    return outcome(ok);
}

static gint32 read_struct_begin(ThriftProtocol *protocol, char **name, GError **error)
{
    Protocol *self = (Protocol *)protocol;
    *name = NULL;
    return outcome(expect(self, T_STRUCT, error) && descend(self, T_STOP, T_STOP, 0, error));
}

static bool note_field(Level *level, ThriftType type, int16_t id, GError **error)
{
    for (unsigned i = 0; i < level->n_fields; i++)
        if (level->fields[i] == id)
            return error_set(error, ERROR_INVALID, "a struct repeats field %d", id);
    if (level->n_fields == MAX_FIELDS)
        return error_set(error, ERROR_INVALID, "a struct has more than %d fields", MAX_FIELDS);
    level->fields[level->n_fields++] = id;
    level->next = type;
    return true;
}

static gint32 read_field_begin(ThriftProtocol *protocol, char **name, ThriftType *type, gint16 *id,
                               GError **error)
{
    Protocol *self = (Protocol *)protocol;
    uint64_t number = 0;
    bool ok = take_type(self, type, error) &&
              (*type == T_STOP || (take(self, 2, &number, error) &&
                                   note_field(&self->levels[self->depth], *type, (int16_t)number, error)));
    *name = NULL;
    *id = (gint16)number;
    return outcome(ok);
}

static gint32 read_map_begin(ThriftProtocol *protocol, ThriftType *key, ThriftType *value, guint32 *size,
                             GError **error)
{
    Protocol *self = (Protocol *)protocol;
    return outcome(expect(self, T_MAP, error) && take_type(self, key, error) &&
                   take_type(self, value, error) && take_size(self, size, error) &&
                   descend(self, *key, *value, *size, error));
}

static bool begin_sequence(Protocol *self, ThriftType kind, ThriftType *element, guint32 *size,
                           GError **error)
{
    return expect(self, kind, error) && take_type(self, element, error) && take_size(self, size, error) &&
           descend(self, *element, *element, *size, error);
}

static gint32 read_list_begin(ThriftProtocol *protocol, ThriftType *element, guint32 *size, GError **error)
{
    return outcome(begin_sequence((Protocol *)protocol, T_LIST, element, size, error));
}

static gint32 read_set_begin(ThriftProtocol *protocol, ThriftType *element, guint32 *size, GError **error)
{
    return outcome(begin_sequence((Protocol *)protocol, T_SET, element, size, error));
}

/* Stores the low `width` bytes, which on a little-endian machine come first. */
static gint32 read_number(ThriftProtocol *protocol, ThriftType type, void *value, size_t width,
                          GError **error)
{
    uint64_t bits = 0;
    bool ok = expect((Protocol *)protocol, type, error) && take((Protocol *)protocol, width, &bits, error);
    memcpy(value, &bits, width);
    return outcome(ok);
}

static gint32 read_bool(ThriftProtocol *protocol, gboolean *value, GError **error)
{
    uint8_t byte;
    gint32 result = read_number(protocol, T_BOOL, &byte, sizeof byte, error);
    *value = byte != 0;
    return result;
}

static gint32 read_byte(ThriftProtocol *protocol, gint8 *value, GError **error)
{
    return read_number(protocol, T_BYTE, value, sizeof *value, error);
}

static gint32 read_i16(ThriftProtocol *protocol, gint16 *value, GError **error)
{
    return read_number(protocol, T_I16, value, sizeof *value, error);
}

static gint32 read_i32(ThriftProtocol *protocol, gint32 *value, GError **error)
{
    return read_number(protocol, T_I32, value, sizeof *value, error);
}

static gint32 read_i64(ThriftProtocol *protocol, gint64 *value, GError **error)
{
    return read_number(protocol, T_I64, value, sizeof *value, error);
}

static gint32 read_double(ThriftProtocol *protocol, gdouble *value, GError **error)
{
    return read_number(protocol, T_DOUBLE, value, sizeof *value, error);
}

static gint32 read_string(ThriftProtocol *protocol, char **text, GError **error)
{
    *text = NULL;
    return outcome(expect((Protocol *)protocol, T_STRING, error) &&
                   take_text((Protocol *)protocol, text, error));
}

static gint32 read_binary(ThriftProtocol *protocol, void **bytes, guint32 *size, GError **error)
{
    Protocol *self = (Protocol *)protocol;
    *bytes = NULL;
    if (!expect(self, T_STRING, error) || !take_size(self, size, error))
        return -1;
    *bytes = g_memdup2(self->cursor, *size);
    self->cursor += *size;
    self->remaining -= *size;
    return 0;
}

static void protocol_class_init(ProtocolClass *binary_class)
{
    ThriftProtocolClass *class = THRIFT_PROTOCOL_CLASS(binary_class);
    class->read_message_begin = read_message_begin;
    class->read_struct_begin = read_struct_begin;
    class->read_field_begin = read_field_begin;
    class->read_map_begin = read_map_begin;
    class->read_list_begin = read_list_begin;
    class->read_set_begin = read_set_begin;
    class->read_struct_end = class->read_map_end = class->read_list_end = class->read_set_end = ascend;
    class->read_bool = read_bool;
    class->read_byte = read_byte;
    class->read_i16 = read_i16;
    class->read_i32 = read_i32;
    class->read_i64 = read_i64;
    class->read_double = read_double;
    class->read_string = read_string;
    class->read_binary = read_binary;
}

static void protocol_init(Protocol *self)
{
    self->levels[0].next = T_STRUCT;
}

ThriftProtocol *protocol_new(const void *input, size_t size, GByteArray *output)
{
    Sink *sink = g_object_new(sink_get_type(), NULL);
    sink->output = output;
    Protocol *self = g_object_new(protocol_get_type(), "transport", sink, NULL);
    g_object_unref(sink);
    self->cursor = input;
    self->remaining = size;
    return THRIFT_PROTOCOL(self);
}

void protocol_repair_text(ThriftProtocol *protocol)
{
    ((Protocol *)protocol)->repairs_text = true;
}
