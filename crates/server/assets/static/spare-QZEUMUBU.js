import{a,b,c}from"./chunk-U55WUHE7.js";import"./chunk-QIA562V3.js";export{b as Spare,a as canKeepSpare,c as prepare};
