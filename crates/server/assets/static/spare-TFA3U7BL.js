import{a,b,c}from"./chunk-5ZO6FWNV.js";import"./chunk-OBQZLP6E.js";export{b as Spare,a as canKeepSpare,c as prepare};
