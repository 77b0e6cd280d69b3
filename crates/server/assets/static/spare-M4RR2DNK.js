import{a,b,c}from"./chunk-4IFBJVUR.js";import"./chunk-GNWU3UCO.js";export{b as Spare,a as canKeepSpare,c as prepare};
