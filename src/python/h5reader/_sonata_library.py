"""Declares <h5reader/sonata.h> and <h5reader/circuit.h> to ctypes."""

from ctypes import (POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint64,
                    c_void_p)

from ._library import STATUS, declare, fields


class PopulationList(Structure):
    _fields_ = fields(("count", c_size_t), ("names", POINTER(c_char_p)))


class ColumnInfo(Structure):
    _fields_ = fields(("name", c_char_p), ("type", c_int), ("stored_type", c_char_p),
                      ("width", c_size_t), ("in_every_group has_library", c_bool),
                      ("library_size", c_uint64), ("in_type_table", c_bool))


class PopulationInfo(Structure):
    _fields_ = fields(("name", c_char_p), ("size", c_uint64),
                      ("group_count column_count", c_size_t),
                      ("columns", POINTER(POINTER(ColumnInfo))), ("source target", c_char_p),
                      ("has_afferent_index has_efferent_index", c_bool), ("file", c_void_p),
                      ("type_table config_type", c_char_p))


class Column(Structure):
    _fields_ = fields(("struct_size", c_size_t), ("name", c_char_p), ("type", c_int),
                      ("out", c_void_p), ("out_bytes out_stride width", c_size_t),
                      ("default_value", c_void_p))


class ReportInfo(Structure):
    _fields_ = fields(("name", c_char_p), ("node_count", c_size_t), ("node_ids", c_void_p),
                      ("element_count frame_count", c_uint64), ("start stop step", c_double),
                      ("type", c_int), ("units time_units", c_char_p))


class Frames(Structure):
    _fields_ = fields(("frame_count node_count element_count", c_size_t),
                      ("times node_ids offsets element_ids", c_void_p), ("type", c_int),
                      ("values", c_void_p))


class SpikesInfo(Structure):
    _fields_ = fields(("name", c_char_p), ("size", c_uint64), ("order", c_int),
                      ("time_units", c_char_p))


class SpikeList(Structure):
    _fields_ = fields(("count", c_size_t), ("node_ids times", c_void_p))


declare("list_populations circuit_populations", POINTER(PopulationList), c_void_p, c_int)
declare("open_nodes open_edges open_report open_spikes", c_void_p, c_void_p, c_char_p)
declare("close_population close_report close_spikes close_circuit", None, c_void_p)
declare("population_list_free frames_free spike_list_free", None, c_void_p)
declare("describe_population", POINTER(PopulationInfo), c_void_p)
declare("read_columns", STATUS, c_void_p, c_void_p, POINTER(Column), c_size_t)
declare("read_library", STATUS, c_void_p, c_char_p, c_void_p, c_size_t)
declare("afferent_edges efferent_edges", c_void_p, c_void_p, c_void_p)
declare("afferent_edges_by_node efferent_edges_by_node", c_void_p, c_void_p, c_void_p, c_void_p,
        c_size_t)
declare("connecting_edges", c_void_p, c_void_p, c_void_p, c_void_p)
declare("count_targets count_sources", STATUS, c_void_p, POINTER(c_uint64))
declare("check_indices", STATUS, c_void_p)
declare("describe_report", POINTER(ReportInfo), c_void_p)
declare("read_report read_report_inclusive", POINTER(Frames), c_void_p, c_void_p, c_double,
        c_double, c_uint64, c_int)
declare("describe_spikes", POINTER(SpikesInfo), c_void_p)
declare("read_spikes read_spikes_inclusive", POINTER(SpikeList), c_void_p, c_void_p, c_double,
        c_double)
declare("retain_file", c_void_p, c_void_p)
declare("file_path", c_char_p, c_void_p)
declare("open_circuit circuit_nodes circuit_edges", c_void_p, c_void_p, c_char_p)
declare("circuit_node_sets", POINTER(PopulationList), c_void_p)
declare("circuit_add_node_sets", STATUS, c_void_p, c_char_p)
declare("circuit_node_set", c_void_p, c_void_p, c_char_p, c_void_p)
