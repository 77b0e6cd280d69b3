import{a,b,c}from"./chunk-M5QOLTG6.js";import"./chunk-YIMBD66Y.js";export{b as Spare,a as canKeepSpare,c as prepare};
